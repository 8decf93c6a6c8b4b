"""What the model is told. `behaviour` may be edited in the home; `rules` always follow it."""
