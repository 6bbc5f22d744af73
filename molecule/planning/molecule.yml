---
# The plan finds the model, fits it, and refuses what cannot work.
{}
