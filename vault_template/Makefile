# `make help` lists what you can do here. Add your own targets below; `## text` puts one in the list.
include .tropo/make/studio.mk
