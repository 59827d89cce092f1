"""What users do with a model: recognize, score and segment."""
