"""Small networks that score the states, and the pretrained encoder that can feed one."""
