"""From words to tokens: the tokenizer and subsampling."""
