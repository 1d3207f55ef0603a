"""Find the text representation and classifier for your labelled texts, and ship the model.

The public names are listed in ``__init__.pyi``. Everything in the sub-packages is private.
They load on first use, so that the command line starts without NumPy or scikit-learn.
"""

import lazy_loader

__version__ = "0.3.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
