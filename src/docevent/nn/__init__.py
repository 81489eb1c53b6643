"""The torch modules. Network arithmetic is written only here, and is exported stage by stage.

The attribute names of submodules, parameters and buffers are the weight names in saved models.
"""

from docevent.nn.network import Network

__all__ = ["Network"]
