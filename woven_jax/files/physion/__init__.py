"""The Physion data set."""
