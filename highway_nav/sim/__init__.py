"""The simulator: kernels over worlds x vehicles."""
