staging_sources += files()
