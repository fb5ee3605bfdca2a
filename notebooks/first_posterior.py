# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # A first posterior
# A cloth settles on a table. We simulate it, and infer its material from the depth frames alone.
# The grids are small so that this runs in seconds: the defaults are 105 and 27.

# %%
import woven_jax as woven

clip = woven.simulate("rotate", stiffness=0.03, grid=14, frames=48, self_collision=False)
clip

# %% [markdown]
# Each unknown gets a median, a 90% interval and a verdict. The other rows follow from them, in SI.

# %%
result = woven.infer(clip, grid=14)
result

# %% [markdown]
# The draws are an xarray tree. The true stiffness was 0.03.

# %%
stiffness = result.tree["posterior"]["stiffness"]
stiffness.plot.hist(bins=30)
interval = stiffness.quantile([0.05, 0.95]).values
