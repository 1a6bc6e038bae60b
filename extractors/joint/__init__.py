"""The default model: one BiLSTM that tags entities and scores their relations."""
