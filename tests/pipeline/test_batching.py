from docevent.pipeline.batching import group_by_length


def test_group_by_length_counts_padding_against_max_tokens():
    lengths = [4, 9, 4, 3, 4, 20]
    assert list(group_by_length(lengths, 18, max_padding_ratio=1)) == [[5], [1, 0], [2, 4, 3]]
    assert list(group_by_length(lengths, 8, max_padding_ratio=0)) == [[5], [1], [0, 2], [4], [3]]
