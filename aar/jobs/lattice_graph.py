"""A recording's lattices as one networkx graph."""

from collections.abc import Sequence

import networkx

from aar.jobs.decoder import Decoded
from aar.language.lexicon import END
from aar.model.model import Model


def to_graph(parts: Sequence[Decoded], model: Model) -> networkx.MultiDiGraph:
    """Join the clips' lattices in time order, from the node "start" to the node "end"."""
    graph = networkx.MultiDiGraph()
    graph.add_node("start", time=0.0)
    previous: object = "start"
    for number, part in enumerate(parts):
        lattice = part.lattice
        times = (part.start + lattice.frames * model.front_end.step).round(3).tolist()
        graph.add_nodes_from(((number, node), {"time": time}) for node, time in enumerate(times))
        graph.add_edge(previous, (number, 0), word=None, posterior=1.0)
        arcs = (lattice.sources, lattice.targets, lattice.words, part.posteriors)
        for source, target, word, posterior in zip(*(a.tolist() for a in arcs), strict=True):
            text = None if word == END else model.lexicon.words[word]
            graph.add_edge((number, source), (number, target), word=text, posterior=posterior)
        previous = (number, len(times) - 1)
    graph.add_node("end", time=graph.nodes[previous]["time"])
    graph.add_edge(previous, "end", word=None, posterior=1.0)
    on_a_path = networkx.descendants(graph, "start") & networkx.ancestors(graph, "end")
    return graph.subgraph({"start", "end"} | on_a_path).copy()
