"""Logic without sockets: data, mining, cryptography, protocols and privacy."""
