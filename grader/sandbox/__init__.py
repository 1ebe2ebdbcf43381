"""Run untrusted code in guest processes, and exchange plain data with them.

The judge's side is `hosts`, `guest` and `watchdog`. The other side is `fork_server`, `supervisor`,
`confine` and `runtime`. Both use `protocol` and `wire`.
"""
