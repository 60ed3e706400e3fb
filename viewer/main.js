// Reads the page's record, and shows the report that it is for.

import {showHeap} from './heap_page.js';
import {showProfile} from './profile_page.js';
/** @import {HeapData, ProfileData} from './data.js' */

/** @type {ProfileData | HeapData} */
const pageData = JSON.parse(document.getElementById('data')?.textContent ?? '');

if (pageData.kind === 'heap') showHeap(pageData);
else showProfile(pageData);
