package main

func wasmRows() []row {
	const label = "Go SDK as WebAssembly, quorum 2, "
	return []row{
		wasmRow(1_000_000, label+"1 million tasks"),
		wasmRow(200_000, label+"200,000 tasks"),
		wasmRow(20_000, label+"20,000 tasks (the peers' size)", "  a second project, with the module compiled"),
	}
}

// wasmRow runs a project for each label, all on one mesh.
func wasmRow(tasks int, labels ...string) row {
	var measures []measure
	for _, label := range labels {
		measures = append(measures, rateMeasure(label, 20, unbatched))
	}
	return row{"wasm", measures, func(b *bench) ([]float64, error) {
		kernel, err := b.module("sum", "go")
		if err != nil {
			return nil, err
		}
		return b.withMesh(2, func(t *trial) ([]float64, error) { return t.rates(sumsBy(kernel, tasks), len(labels)) })
	}}
}

func pythonRows() []row {
	return []row{pythonRow(200_000, "200,000 tasks"), pythonRow(20_000, "20,000 tasks (the peers' size)")}
}

func pythonRow(tasks int, size string) row {
	m := rateMeasure("Python command, quorum 2, "+size, 10, unbatched)
	return row{"python", []measure{m}, func(b *bench) ([]float64, error) {
		command, err := b.pythonCommand()
		if err != nil {
			return nil, err
		}
		return b.withMesh(0, func(t *trial) ([]float64, error) {
			publisher, err := t.publisher.Info(t.ctx)
			if err != nil {
				return nil, err
			}
			if err := t.join(2, 1, "--trust", publisher.ID); err != nil {
				return nil, err
			}
			return t.rates(sumsBy(command, tasks), 1)
		})
	}}
}
