"""Redraw one figure of the cloth study: python cloth_figure3.py RESULTS_FOLDER figure3.pdf"""

import sys

from woven_jax.studies.cloth import figures

folder, path = sys.argv[1:]
figures.inference(figures.read_tables(folder)).savefig(path)
