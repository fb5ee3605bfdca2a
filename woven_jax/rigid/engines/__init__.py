"""MuJoCo's C engine and MJX, behind one interface."""
