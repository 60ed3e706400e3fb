// The report of a profile: its tabs.

import {startAddress} from '../common/address.js';
import {fill, make} from '../common/dom.js';
import {readRecord} from '../common/record.js';
import {Shell} from '../common/shell.js';
import {ownersView, typesView} from './breakdowns_view.js';
import {filterBar} from './filter_bar.js';
import {flameView} from './flame_view.js';
import {framesView} from './frames_view.js';
import {functionsView} from './functions_view.js';
import {profileHeading} from './heading.js';
import {labelsView, zonesView} from './labels_view.js';
import {whereNoiseIsMarked} from './noise.js';
import {Profile, SHARED_OWNER} from './profile.js';
import {Session} from './session.js';
import {sizeView} from './size_view.js';
import {sourceView} from './source_view.js';
import {timelineView} from './timeline_view.js';
/** @import {Tab} from '../common/shell.js' */
/** @import {ProfileData} from './data.js' */

/**
 * @param {Session} session
 * @returns {Tab[]}
 */
function profileTabs(session) {
  const {data, labels} = session.profile;
  const hasOwners = data.owners.some(({rows}) => rows.some(({name}) => name !== SHARED_OWNER));
  const tabs = [
    {id: 'flame', title: 'Flame graph', view: flameView, applies: true},
    {id: 'functions', title: data.isByFile ? 'Files' : 'Functions', view: functionsView, applies: true},
    {id: 'source', title: 'Source', view: sourceView, applies: true},
    {id: 'types', title: 'Types', view: typesView, applies: data.kind === 'alloc'},
    {id: 'frames', title: 'Frames', view: framesView, applies: data.bars.length > 0},
    {id: 'owners', title: 'Owners', view: ownersView, applies: hasOwners},
    {id: 'labels', title: 'Labels', view: labelsView, applies: labels.keys.length > 0},
    {id: 'zones', title: 'Zones', view: zonesView, applies: labels.zones.length > 0},
    {id: 'size', title: 'Heap size', view: sizeView, applies: data.heapSizes.length > 0},
    {id: 'timeline', title: 'Timeline', view: timelineView, applies: data.kind !== 'alloc' && !data.isDiff},
  ];
  return tabs.filter(({applies}) => applies).map(({id, title, view}) => ({id, title, render: () => view(session)}));
}

/** @param {ProfileData} data */
function showProfile(data) {
  const profile = new Profile(data);
  startAddress({
    function: profile.functions[data.chosenFunction ?? -1]?.id,
    'function.sort': data.sortsByTotal ? '-Total' : '',
  });
  const bar = filterBar(profile);
  const noiseMarks = data.comparison?.noise && make('span', '');
  const session = new Session(profile, (scope) => {
    bar.show(scope);
    if (noiseMarks) fill(noiseMarks, [whereNoiseIsMarked(scope)]);
  });
  const shell = new Shell(profileHeading(data, noiseMarks), profileTabs(session), bar.controls);
  shell.start(data.view, () => session.read(), () => session.subject);
}

showProfile(readRecord());
