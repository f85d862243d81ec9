package record

// pairs is outputs as [block, bytes] arrays, without their logs.
type pairs []Output

// logged is how outputs are stored when some have a log.
type logged struct {
	Outputs pairs `cbor:"1,keyasint"`
	Logs    pairs `cbor:"2,keyasint"`
}

func (outs Outputs) logs() (logs pairs) {
	for i := range outs {
		if o := &outs[i]; len(o.Log) > 0 {
			logs = append(logs, Output{Block: o.Block, Data: o.Log})
		}
	}
	return logs
}

// attach gives each log to its block's output, if there is one.
func (outs Outputs) attach(logs pairs) Outputs {
	for _, log := range logs {
		if own := outs.Within(Range{From: log.Block, To: max(log.Block, log.Block+1)}); len(own) > 0 {
			own[0].Log = log.Data
		}
	}
	return outs
}

// MarshalCBOR is how a node stores the outputs behind its seals.
func (outs Outputs) MarshalCBOR() ([]byte, error) {
	if logs := outs.logs(); logs != nil {
		return Marshal(logged{pairs(outs), logs}), nil
	}
	return Marshal(pairs(outs)), nil
}

// UnmarshalCBOR reads what MarshalCBOR wrote.
func (outs *Outputs) UnmarshalCBOR(data []byte) error {
	const majorMap = 5
	if data[0]>>5 != majorMap {
		return Unmarshal(data, (*pairs)(outs))
	}
	var l logged
	err := Unmarshal(data, &l)
	*outs = Outputs(l.Outputs).attach(l.Logs)
	return err
}
