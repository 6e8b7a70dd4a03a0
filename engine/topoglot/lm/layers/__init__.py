"""Estimating a layer of a compact mixture: a total model and its components, in shards.

    count words ─▶ outline ─▶ scatter ─▶ write shard
    (per batch)               (per batch)   (per shard)

Each word belongs to a shard, which holds the n-grams whose next-to-last word, their *anchor*, it
is, and the contexts that end in it. That is all that interpolated Kneser-Ney needs, so a shard's
task writes its part of the finished model, and no step sees more than one batch or one shard.
"""
