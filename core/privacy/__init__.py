"""Differential privacy: the accountant, the noise and the private miners."""
