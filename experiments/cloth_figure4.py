"""Redraw one figure of the cloth study: python cloth_figure4.py RESULTS_FOLDER figure4.pdf"""

import sys

from woven_jax.reports.studies import cloth as figures

folder, path = sys.argv[1:]
figures.results(figures.read_tables(folder)).savefig(path)
