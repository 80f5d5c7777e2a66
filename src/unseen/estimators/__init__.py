"""The scikit-learn classes and the saved model."""
