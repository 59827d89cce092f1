"""From features to scores: HMM states, Gaussians and transforms."""
