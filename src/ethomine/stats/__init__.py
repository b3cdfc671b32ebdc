"""Statistics that the analyses share: designs, permutation tests, intervals, folds and Viterbi."""
