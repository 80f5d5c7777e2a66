"""Files and frames to columns, codes and conditions."""
