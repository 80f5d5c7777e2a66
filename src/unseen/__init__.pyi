from .errors import InputError as InputError
from .search.similarity import similarity as similarity
