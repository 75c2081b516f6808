"""The papers' data sets, read as they are downloaded. Nothing is ever written into them."""
