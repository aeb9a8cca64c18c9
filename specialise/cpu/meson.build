specialise_sources += files()
