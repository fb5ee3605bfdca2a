"""Redraw one figure of the cloth study: python cloth_figure6.py RESULTS_FOLDER figure6.pdf"""

import sys

from woven_jax.reports.studies import cloth as figures

folder, path = sys.argv[1:]
figures.wind(figures.read_tables(folder)).savefig(path)
