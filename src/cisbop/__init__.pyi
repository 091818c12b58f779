from .assessment import evaluate as evaluate
from .assessment import fit as fit
from .client import connect as connect
from .cues.cue import Cue as Cue
from .cues.registry import register as register
from .descriptors import compare as compare
from .descriptors import describe as describe
from .descriptors import load as load
from .errors import CisbopError as CisbopError
from .export.links import link_to as link_to
from .indexing.item_changes import Delete as Delete
from .indexing.item_changes import Put as Put
from .indexing.item_changes import SetMetadata as SetMetadata
from .library import Library as Library
from .query import Hit as Hit
from .query import Query as Query
from .query import Region as Region
from .query import Round as Round
from .query.learned import LearnedMetric as LearnedMetric
from .stimuli.descriptions import describe_all as describe_all
from .stimuli.embedding import distance as distance
from .stimuli.embedding import embed as embed
from .stimuli.matching import match as match
from .stimuli.matrices import matrix as matrix

__version__: str
