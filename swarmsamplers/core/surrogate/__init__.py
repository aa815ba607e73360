"""The model that rates candidates: features, value transforms, Gaussian process and acquisition."""
