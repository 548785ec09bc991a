"""Subspace, projected, correlation and biclustering algorithms under one contract."""

from importlib.metadata import version

from . import datasets, diagnostics, features, metrics
from .algorithms.biclustering.block_clustering import BlockClustering
from .algorithms.biclustering.cheng_church import ChengChurch
from .algorithms.biclustering.discovery import BiclusterDiscovery
from .algorithms.biclustering.floc import FLOC
from .algorithms.biclustering.op_cluster import OPCluster
from .algorithms.biclustering.opsm import OPSM
from .algorithms.correlation.cash import CASH
from .algorithms.correlation.copac import COPAC
from .algorithms.correlation.dimension_induced import DimensionInduced
from .algorithms.correlation.eric import ERiC
from .algorithms.correlation.four_c import FourC
from .algorithms.correlation.fractal import FractalClustering
from .algorithms.correlation.hico import HiCO
from .algorithms.correlation.lmclus import LMCLUS
from .algorithms.correlation.orclus import ORCLUS
from .algorithms.correlation.ransac_flats import RANSACFlats
from .algorithms.fullspace.dbscan import DBSCAN
from .algorithms.fullspace.hubs import HPC, HPKM, KHubs
from .algorithms.fullspace.kcentres import KCentres
from .algorithms.fullspace.kmeans import KMeans
from .algorithms.projected.cosa import COSA
from .algorithms.projected.dish import DiSH
from .algorithms.projected.doc import DOC, FastDOC
from .algorithms.projected.ewkm import EWKM
from .algorithms.projected.findit import FINDIT
from .algorithms.projected.hisc import HiSC
from .algorithms.projected.lac import LAC
from .algorithms.projected.mineclus import MineClus
from .algorithms.projected.predecon import PreDeCon
from .algorithms.projected.proclus import PROCLUS
from .algorithms.subspace.cbf import CBF
from .algorithms.subspace.clique import CLIQUE
from .algorithms.subspace.cltree import CLTree
from .algorithms.subspace.enclus import ENCLUS
from .algorithms.subspace.mafia import MAFIA
from .algorithms.subspace.p3c import P3C
from .algorithms.subspace.subclu import SUBCLU
from .auto.biclusters import discover_biclusters
from .auto.comparison import compare
from .auto.discovery import Discover, discover
from .auto.tuning import tune
from .core import details, parameters
from .core.cluster import Cluster
from .core.clustering import Clustering, load
from .core.dataset import Dataset
from .core.estimator import Biclusterer, BudgetError, Estimator, Found, estimators
from .core.progress import Cancelled, Monitor
from .core.table import Table
from .core.trace import SubspaceTrace
from .diagnostics import diagnose
from .io import read_table
from .io.frames import as_dataset

__version__ = version("subspacelab")
