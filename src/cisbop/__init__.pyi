from .client import connect as connect
from .cues.cue import Cue as Cue
from .cues.registry import register as register
from .descriptors import compare as compare
from .descriptors import describe as describe
from .descriptors import load as load
from .errors import CisbopError as CisbopError
from .evaluation import evaluate as evaluate
from .evaluation import fit as fit
from .export.links import link_to as link_to
from .indexing.item_changes import Delete as Delete
from .indexing.item_changes import Put as Put
from .indexing.item_changes import SetMetadata as SetMetadata
from .library import Library as Library
from .query import Hit as Hit
from .query import Query as Query
from .query import Region as Region
from .query import Round as Round
from .stimuli.descriptions import describe_all as describe_all
from .stimuli.matching import match as match
from .stimuli.matrices import matrix as matrix

__version__: str
