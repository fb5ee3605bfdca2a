"""The study of Wang et al. (2024), on the trials and people of Physion (Bear et al. 2021)."""
