<?xml version="1.0" encoding="UTF-8"?>
<fmiModelDescription fmiVersion="3.0" instantiationToken="a"><CoSimulation modelIdentifier="a"/><ModelVariables>
<UInt64 name="n" valueReference="0" causality="structuralParameter" start="2"/>
<Float64 name="k" valueReference="1" causality="parameter" start="1"/>
<Float32 name="u" valueReference="2" causality="input"><Dimension valueReference="0"/></Float32>
<Float64 name="y" valueReference="3" causality="output"><Dimension start="2"/><Dimension start="3"/></Float64>
<Int8 name="a.b[1, 2]" valueReference="4" causality="output"/>
<ScalarVariable name="der(x')" valueReference="5" causality="output"><Real unit="m"/></ScalarVariable>
</ModelVariables></fmiModelDescription>
