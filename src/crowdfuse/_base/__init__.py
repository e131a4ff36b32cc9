"""What every layer uses: errors, types, parameters, memory and the choice of kernels."""
