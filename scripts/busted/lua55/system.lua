-- Stands in for luasystem on Lua 5.5. busted uses it only to time the specs.
return { gettime = os.time, monotime = os.time }
