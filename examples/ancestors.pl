ancestor(ann,bob). ancestor(ann,cat). ancestor(al,bob). ancestor(al,cat).
ancestor(bob,dan). ancestor(bea,dan). ancestor(cat,eve). ancestor(dan,fay).
ancestor(eve,gus). ancestor(ann,dan). ancestor(ann,eve). ancestor(al,dan).
ancestor(al,eve). ancestor(bob,fay). ancestor(bea,fay). ancestor(cat,gus).
ancestor(ann,fay). ancestor(ann,gus). ancestor(al,fay). ancestor(al,gus).
