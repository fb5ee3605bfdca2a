# %% [markdown]
# # A first posterior
# Editors and Jupytext open this file as a notebook. The grids are small so that it runs quickly.

# %%
import woven_jax as woven

clip = woven.simulate("rotate", stiffness=0.03, grid=14, frames=48, self_collision=False)
result = woven.infer(clip, grid=14)
print(result.summary())
