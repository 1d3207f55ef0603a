from .api.classifier import TextClassifier as TextClassifier
from .api.comparing import compare as compare
from .api.evaluating import evaluate as evaluate
from .api.exporting import export as export
from .api.models import load_model as load_model
from .classifiers.svm import LinearSVM as LinearSVM
from .data.reading import read_corpus as read_corpus
from .features.methods.bag_of_concepts import BagOfConcepts as BagOfConcepts
from .features.methods.pooled import PooledEmbeddings as PooledEmbeddings
from .features.methods.registry import make_vectorizer as make_vectorizer
from .features.methods.vlac import VLAC as VLAC
from .features.text.tokenizer import Tokenizer as Tokenizer
from .utils.errors import InputError as InputError

__version__: str
