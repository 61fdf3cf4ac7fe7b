"""BibTeX for the software, and for the manuscripts whose theorems it evaluates. Neither of those names an author."""

from capcalc.basics.version import __version__

BIBTEX = f"""\
@misc{{capcalc,
  author = {{{{The capcalc contributors}}}},
  title = {{{{capcalc}}: storage capacities and free energies of random perceptrons}},
  howpublished = {{Software, version {__version__}}},
  year = {{2027}}
}}

@misc{{parisi-perceptrons,
  key = {{Parisi formula}},
  title = {{{{Parisi}} formula for {{Ising}} and spherical perceptrons}},
  howpublished = {{Unrefereed manuscript}},
  month = oct,
  year = {{2026}}
}}

@misc{{ising-perceptron,
  key = {{Ising perceptron}},
  title = {{The free energy of the {{Ising}} random perceptron}},
  howpublished = {{Unrefereed manuscript}}
}}
"""
