"""Redraw one figure of the cloth study: python cloth_figure3.py RESULTS_FOLDER figure3.pdf"""

import sys

from woven_jax.reports.studies import cloth as figures

folder, path = sys.argv[1:]
figures.inference(figures.read_tables(folder)).savefig(path)
