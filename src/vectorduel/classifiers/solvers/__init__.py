"""The numerical kernels of the SVM, logistic regression and ridge."""
