"""Maximum entropy classification (Gupta, Friedlander and Gray), alone and as a scorer."""
