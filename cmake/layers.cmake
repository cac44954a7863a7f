# The layers, and the dependency graph between them. docs/architecture.md gives each one's job.
#
# A layer is a folder of src/, with the folders in it that are not layers themselves. It may include
# what it names here and whatever those may. Each is listed after its dependencies.
skipstone_layer(base)
skipstone_layer(runtime base)
skipstone_layer(io runtime)
skipstone_layer(types runtime)
skipstone_layer(expr types)
skipstone_layer(filter expr)
skipstone_layer(prune filter)
skipstone_layer(format prune io)
skipstone_layer(format/parquet format)
skipstone_layer(index format/parquet)
skipstone_layer(table index)
skipstone_layer(plan table)
skipstone_layer(scan plan)
skipstone_layer(index/build scan)
skipstone_layer(sources/directory table)
skipstone_layer(sources/ducklake/sql io)
skipstone_layer(sources/ducklake scan sources/ducklake/sql)
skipstone_layer(sources/ducklake/write sources/ducklake sources/directory index/build)
skipstone_layer(graph scan)
skipstone_layer(api graph sources/ducklake/write)
