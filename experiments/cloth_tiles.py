"""Redraw one figure of the cloth study: python cloth_tiles.py RESULTS_FOLDER tiles.pdf"""

import sys

from woven_jax.reports.studies import cloth as figures

folder, path = sys.argv[1:]
figures.tiles(figures.read_tables(folder)).savefig(path)
