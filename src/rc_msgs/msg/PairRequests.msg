PairRequest[] requests
