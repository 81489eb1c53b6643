"""Document to Document on NumPy: the steps that training and detection share, and the detector."""
