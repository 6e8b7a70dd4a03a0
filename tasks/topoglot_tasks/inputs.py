"""The engine's input types, under the name by which the service imports them."""

from topoglot.planning.inputs import ARTIFACT, File, Input, Model, Ref, Source, digest_of, encode

__all__ = ["ARTIFACT", "File", "Input", "Model", "Ref", "Source", "digest_of", "encode"]
